import { entry } from "../core/view";
import { ModelExplorer } from "../views/model";

export default entry("model", ModelExplorer);
