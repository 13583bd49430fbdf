import { entry } from "../core/view";
import { History } from "../views/history";

export default entry("history", History);
