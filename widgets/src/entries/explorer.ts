import { entry } from "../core/view";
import { Explorer } from "../views/explorer";

export default entry("explorer", Explorer);
