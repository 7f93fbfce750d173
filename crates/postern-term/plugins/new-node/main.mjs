import { call, on, onCommand, onElement, run } from "./postern-plugin.mjs";

let clicks = 0;

function draw() {
  const children = [
    { type: "stat", label: "Clicks", value: String(clicks) },
    { type: "button", id: "count", label: "Count", variant: "primary" },
  ];
  return call("ui/setPanel", { tree: { type: "column", children } });
}

onCommand("hello", () => call("ui/notify", { message: "Hello from my-plugin" }));
on("panel/open", draw);
onElement("count", () => {
  clicks += 1;
  return draw();
});

run();
