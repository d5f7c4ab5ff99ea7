"""Has every patch checked by `equivalence/`, and withholds each one that fails."""

from dataclasses import replace

from opari_py.advice.source.listing import SiteListing, Suggestion, Unproved, edits_of
from opari_py.equivalence import Difference, first_difference


def checked(listing: SiteListing, suggestions: list[Suggestion]) -> list[Suggestion]:
    """The patches that are left pass together, as they will be applied."""
    if not _difference(listing, suggestions):
        return suggestions
    results: list[Suggestion] = []
    for suggestion in suggestions:
        if suggestion.edits and (difference := _difference(listing, [*results, suggestion])):
            reason = f"the rewrite failed its check at line {listing.line(difference.offset)}: {difference.reason}"
            unproved = Unproved(reason, "the same constructs, clauses and barriers then govern the same code")
            suggestion = replace(suggestion, edits=()).unless_proved(unproved)
        results.append(suggestion)
    return results


def _difference(listing: SiteListing, suggestions: list[Suggestion]) -> Difference | None:
    edits = edits_of(suggestions)
    return first_difference(listing.text, edits, listing.form, is_patch=True) if edits else None
