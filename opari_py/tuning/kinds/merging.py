"""One team for parallel regions that follow each other. `advise --patch` proves and writes the same change."""

from collections.abc import Iterator

from opari_py.advice.source.merging import group_from, merged
from opari_py.languages.site import Span
from opari_py.tuning.construct import Construct
from opari_py.tuning.model import Change, Claim
from opari_py.tuning.profile import Profile
from opari_py.wording import counted, duration


def find(first: Construct, profile: Profile) -> Iterator[Change]:
    if not first.directive.has_leaf("parallel") or not (group := group_from(first.listing, first.node)):
        return
    sites = [node.site for node in group]
    places = [first.listing.place(site) for site in sites]
    forks, lost_s = sum(map(profile.executions, places[1:])), profile.forking_s(*places)
    yield Change(
        "merge",
        first.place,
        f"one team for the regions at lines {', '.join(str(place.line) for place in places)}",
        f"That saves {counted(forks, 'fork')}; forks and joins cost up to {duration(lost_s)} there.",
        lost_s,
        (Claim(Span(sites[0].span.start, sites[-1].end)),),
        replacements=tuple(merged(first.listing, sites)),
    )
