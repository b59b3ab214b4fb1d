// server-everything listens on every interface and has no option for that, so its `listen` is held to loopback here.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  const announce = () => console.log(`http://${this.address().address}:${this.address().port}`);
  return listen.call(this, { host: "127.0.0.1", port: Number(process.argv[2]) }, announce);
};
await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
