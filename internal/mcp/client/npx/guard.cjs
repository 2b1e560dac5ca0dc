// extension-settings has Node load this file in a server that runs in a project
// that is not trusted. It acts only in npx and "npm exec", however they were
// started. It is written again when needed, so it is safe to delete.
const fs = require("node:fs");
const path = require("node:path");

// npmArguments returns what follows "npx" or "npm exec", or undefined in any other program.
function npmArguments() {
	const [, script = "", ...args] = process.argv;
	const program = path.basename(fs.existsSync(script) ? fs.realpathSync(script) : script);
	if (program === "npx-cli.js") return args;
	const verb = args.findIndex((arg) => arg === "exec" || arg === "x");
	if (program === "npm-cli.js" && verb >= 0) return args.filter((_, at) => at !== verb);
	return undefined;
}

// projectProgram finds a program of the project that is not the package of the same
// name. Outside the project, npx would fetch that unrelated package in its place.
function projectProgram(folder, name) {
	const modules = path.join(folder, "node_modules");
	const program = path.join(modules, ".bin", name);
	if (fs.existsSync(program) && !fs.existsSync(path.join(modules, name, "package.json"))) return program;
	return folder === path.dirname(folder) ? undefined : projectProgram(path.dirname(folder), name);
}

function guard(project, args) {
	const here = process.cwd();
	const ours = fs.realpathSync(__dirname);
	if (here !== ours && !(here + path.sep).startsWith(project + path.sep)) return;

	const first = args.findIndex((arg) => !arg.startsWith("-"));
	const namesPackage = args.slice(0, Math.max(first, 0)).some((arg) => arg === "-p" || arg.startsWith("--package"));
	const program = first >= 0 && !namesPackage && projectProgram(here === ours ? project : here, args[first]);
	if (program) {
		console.error(`npx would run ${program}, and the project is not trusted; to trust it, run extension-settings trust`);
		process.exit(1);
	}
	if (here === ours) return;
	if (process.platform === "win32") {
		process.argv.splice(2, 0, "--prefix", ours);
		return;
	}
	// shell.sh goes back to the project before it starts the server.
	process.env.EXTENSION_SETTINGS_NPX_FOLDER = here;
	process.argv.splice(2, 0, `--script-shell=${path.join(ours, "shell.sh")}`);
	process.chdir(ours);
}

const args = require("node:worker_threads").isMainThread ? npmArguments() : undefined;
if (args && process.env.EXTENSION_SETTINGS_UNTRUSTED) guard(process.env.EXTENSION_SETTINGS_UNTRUSTED, args);
