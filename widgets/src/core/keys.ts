const MOVING_KEY = /^(Arrow|Page|Home|End|Enter)/;

/**
 * While the focus is in a widget, the keys are its own. Esc asks `undo` to undo one thing, and if
 * there is none gives them back. A key on a part that `moves` something scrolls all into view.
 */
export function ownKeys(root: HTMLElement, moves: string, undo = () => false): void {
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys first
  root.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      event.preventDefault();
      if (!undo()) leave(root);
    } else if (!MOVING_KEY.test(event.key) && event.key !== " ") return;
    event.stopPropagation(); // a slide show would turn its page
  });
  const reveal = ({ key }: KeyboardEvent) => {
    if (!MOVING_KEY.test(key) || !document.activeElement?.matches(moves)) return;
    root.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  root.addEventListener("keydown", reveal, { capture: true });
}

function leave(root: HTMLElement): void {
  (document.activeElement as HTMLElement | null)?.blur();
  root.closest<HTMLElement>(".jp-Cell")?.focus({ preventScroll: true });
}
