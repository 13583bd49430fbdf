import { entry } from "../core/view";
import { Channels } from "../views/channels";

export default entry("channels", Channels);
