import { entry } from "../core/view";
import { Locality } from "../views/locality";

export default entry("locality", Locality);
