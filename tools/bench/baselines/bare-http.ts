import { createServer } from "node:http";
import { listenAndAnnounce } from "./announce.ts";

listenAndAnnounce(createServer((_request, response) => response.writeHead(204).end()));
