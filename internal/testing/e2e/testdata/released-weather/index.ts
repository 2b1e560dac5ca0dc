// An example of an extension with settings. It shows a forecast's place in Pi's
// status line, and /city changes it. To try it, copy this folder into
// ~/.pi/agent/extensions/.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Registration, Store } from "./extension-settings.ts";

export default function (pi: ExtensionAPI) {
	pi.events.emit("pi-extension-settings:register", {
		name: "weather",
		settings: [
			{ id: "city", label: "City", description: "Where the forecast is for", defaultValue: "Oslo" },
			{ id: "days", label: "Days ahead", defaultValue: "3", readAs: "integer", min: 1, max: 14 },
		],
		onReady: (store) => start(pi, store),
	} satisfies Registration);
}

function start(pi: ExtensionAPI, store: Store) {
	pi.on("session_start", (_event, ctx) => {
		const show = () => ctx.ui.setStatus("weather", `${store.get("city")}, ${store.get("days")} days`);
		show();
		store.onChange(show);
	});

	pi.registerCommand("city", {
		description: "Choose this project's city, or with no name go back to the usual one",
		handler: async (city, ctx) => {
			if (city) await store.set("city", city, { scope: "project" });
			else await store.unset("city", { scope: "project" });
			ctx.ui.notify(`The forecast is now for ${store.get("city")}.`);
		},
	});
}
