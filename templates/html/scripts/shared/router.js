// Shows the view that the address names, as in #source/FILE/LINE, and returns to where the reader was on Back.
//
// A view is made when it is first shown. It has an `element`, and may have: a `show`, which is given the address's
// numbers; a `focusTarget`, which returns the element that takes its keys; and a promise `loaded` of its last content.

class Router {
  #views;
  #main = document.querySelector("main");
  #unknownView = notice({ hidden: true }, "The address names no view of this page, so this is the overview.");
  #queue = Promise.resolve();
  #wantedEntry;
  // The entry of the browser's history that is on the screen, and its view. Null while the next is being shown.
  #shown = null;
  // The header's links take the focus too, but Back should return to what had it in the view.
  #focusedInView = null;

  constructor(views) {
    this.#views = views;
    this.#main.prepend(this.#unknownView);
    // The browser would scroll before the view is there.
    history.scrollRestoration = "manual";
    this.#main.addEventListener("focusin", ({ target }) => (this.#focusedInView = target));
    addEventListener("popstate", () => this.#follow(true));
    addEventListener("pagehide", () => this.#keepBookmark());
    this.#follow(false);
  }

  open(view) {
    if (this.#shown?.view === view && this.#unknownView.hidden) this.#focus(view);
    else location.hash = view.name;
  }

  #follow(movesFocus) {
    this.#keepBookmark();
    this.#shown = null;
    if (!history.state?.entry)
      history.replaceState({ entry: crypto.getRandomValues(new Uint32Array(2)).join("-") }, "");
    const [entry, address] = [history.state.entry, location.hash.slice(1)];
    this.#wantedEntry = entry;
    this.#main.ariaBusy = "true";
    this.#queue = this.#queue.then(() => this.#show(entry, address, movesFocus)).catch(showFailure);
  }

  #keepBookmark() {
    if (!this.#shown) return;
    choices.keep(`bookmark/${this.#shown.entry}`, takeBookmark(this.#shown.view.holder, this.#focusedInView));
  }

  async #show(entry, address, movesFocus) {
    if (entry !== this.#wantedEntry) return;
    const [name, ...numbers] = address.split("/");
    const view = this.#views.find((each) => each.name === name) ?? this.#views[0];
    if (!view.made) fill(view.holder, (view.made = await view.make()).element);
    const isAnother = view.holder.hidden;
    this.#unknownView.hidden = !name || name === view.name;
    for (const each of this.#views) {
      each.holder.hidden = each !== view;
      each.link.ariaCurrent = each === view ? "page" : null;
    }
    hideTooltip();
    if (isAnother) scrollTo(0, 0);
    await view.made.show?.(...numbers.filter(Boolean).map(Number));
    if (movesFocus && !view.holder.contains(document.activeElement)) this.#focus(view);
    const bookmark = choices.recall(`bookmark/${entry}`);
    if (bookmark) {
      if (bookmark.page[1] > 0) await view.made.loaded;
      await returnToBookmark(view.holder, bookmark);
    }
    if (entry !== this.#wantedEntry) return;
    this.#shown = { entry, view };
    this.#main.ariaBusy = "false";
  }

  #focus(view) {
    (view.made.focusTarget?.() ?? view.holder).focus({ preventScroll: true });
  }
}
