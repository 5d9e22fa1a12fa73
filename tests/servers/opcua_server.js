// node-opcua on loopback: `node opcua_server.js UA_PORT CONTROL_PORT`.
// A POST to the control port sets nodes: [{name, value, time, status}]. Those named old/* keep history.
const http = require("node:http");
const { OPCUAServer } = require("node-opcua-server");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");
const { StatusCodes } = require("node-opcua-status-code");
const { DataType, VariantArrayType } = require("node-opcua-variant");

async function main(port, controlPort) {
  const server = new OPCUAServer({
    port,
    host: "127.0.0.1",
    hostname: "127.0.0.1",
    serverCertificateManager: new OPCUACertificateManager({ rootFolder: "pki" }),
    userCertificateManager: new OPCUACertificateManager({ rootFolder: "users" }),
  });
  await server.initialize();
  const space = server.engine.addressSpace;
  const namespace = space.registerNamespace("urn:test:rack");

  function set({ name, value, time, status = "Good" }) {
    const array = Array.isArray(value);
    let node = namespace.findNode(`s=${name}`);
    if (!node) {
      node = namespace.addVariable({
        organizedBy: space.rootFolder.objects,
        nodeId: `s=${name}`,
        browseName: name,
        dataType: "Double",
        valueRank: array ? 1 : -1,
        minimumSamplingInterval: 0,
      });
      if (name.startsWith("old/")) space.installHistoricalDataNode(node);
    }
    const arrayType = array ? VariantArrayType.Array : VariantArrayType.Scalar;
    node.setValueFromSource({ dataType: DataType.Double, arrayType, value }, StatusCodes[status], new Date(time));
  }

  await server.start();
  http
    .createServer(async (request, response) => {
      let body = "";
      for await (const chunk of request) body += chunk;
      JSON.parse(body).forEach(set);
      response.end();
    })
    .listen(controlPort, "127.0.0.1");
}

main(...process.argv.slice(2).map(Number));
