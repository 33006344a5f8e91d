import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";

// The floor's three calls, from a process that loads nothing else.

async function main({ SERVER, CA_FILE = "", TOKEN, NAMESPACE }: NodeJS.ProcessEnv): Promise<void> {
  const agent = new Agent({ keepAlive: true, ca: readFileSync(CA_FILE) });
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/merge-patch+json" };
  const call = (method: string, path: string, body?: object): Promise<string> =>
    new Promise((resolve, reject) => {
      request(`${SERVER}/api/v1/namespaces/${NAMESPACE}/${path}`, { method, headers, agent }, (response) => {
        let text = "";
        response.setEncoding("utf8").on("data", (chunk: string) => (text += chunk));
        response.on("end", () => (response.statusCode === 200 ? resolve(text) : reject(new Error(text))));
      })
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });

  await call("PATCH", "configmaps/webapp-config", { data: { message: String(Date.now()) } });
  const { items } = JSON.parse(await call("GET", "pods?labelSelector=app%3Dwebapp"));
  await call("DELETE", `pods/${items[0].metadata.name}`);
  agent.destroy();
}

if (!process.argv.includes("--warm")) void main(process.env);
