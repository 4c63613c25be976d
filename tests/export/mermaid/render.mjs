// Parse a flowchart with Mermaid, and print the SVG that it renders.
import { readFileSync } from "node:fs";
import mermaid from "mermaid";

const { svg } = await mermaid.render("chart", readFileSync(process.argv[2], "utf8"));
console.log(svg);
