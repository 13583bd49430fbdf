import { entry } from "../core/view";
import { Coordinates } from "../views/coordinates";

export default entry("coordinates", Coordinates);
