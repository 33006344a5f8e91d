import { createServer } from "node:http";
import express from "express";
import { listenAndAnnounce } from "./announce.ts";

const app = express().disable("x-powered-by").disable("etag");
app.post("/", express.json({ limit: "8mb" }), (_request, response) => void response.writeHead(204).end());
listenAndAnnounce(createServer(app));
