import type { RenderProps } from "@anywidget/types";
import "../core/core.css";
import "../explorer/explorer.css";
import { Explorer } from "../explorer/explorer";
import type { Traits } from "../explorer/toolbar";

export default {
  render({ model, el, signal }: RenderProps<Traits>): void {
    el.classList.add("glab-host");
    el.append(new Explorer(model, signal).root);
  },
};
