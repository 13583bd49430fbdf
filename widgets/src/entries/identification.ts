import { entry } from "../core/view";
import { Identification } from "../views/identification";

export default entry("identification", Identification);
