import { entry } from "../core/view";
import { Editor } from "../views/editor";

export default entry("editor", Editor);
