import { defineConfig } from "vite";
import { manual } from "./manual/plugin";

export default defineConfig({ plugins: [manual()] });
