import { entry } from "../core/view";
import { Comparison } from "../views/comparison";

export default entry("comparison", Comparison);
