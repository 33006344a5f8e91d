export { runKubectl } from "../../cli/install/kubectl.ts";
