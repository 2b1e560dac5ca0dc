package bridge

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/pi/permsys"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/rawjson"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// InstallOptions say which parts to install, and in whose place.
type InstallOptions struct {
	// Only, if not empty, switches these parts on and the others off.
	Only []Part `json:"only,omitempty"`
	// Replace switches off the user's extensions that do a part's job, and makes
	// the edits without which the gateway would have fewer servers or more dialogs.
	Replace bool `json:"replace,omitempty"`

	trace func(path string) error // see textfile.Tx
}

// A Plan is what an install changes, and how things are afterwards.
type Plan struct {
	Changes []Change
	Parts   []State
	// Servers is the MCP configuration.
	Servers *config.Config
	// ReplacesAdapter says that pi-mcp-adapter is among what is switched off.
	ReplacesAdapter bool
	// NotExempt name the servers to whose tools pi-permission-system applies its
	// fallback, although the gateway gates them.
	NotExempt []problem.Problem
}

// Runs reports whether the part does its job after the install.
func (p Plan) Runs(part Part) bool { return runs(p.Parts, part) }

// A Change is one thing that an install does, in words.
type Change struct {
	// Verb is an infinitive and Past its past tense. Either goes before Object.
	Verb, Past, Object string
}

// PlanInstall returns what [Install] would do, or why it would fail. It changes nothing.
func PlanInstall(ws *workspace.Workspace, options InstallOptions) (Plan, error) {
	return planInstall(new(textfile.Tx), ws, options)
}

// Install writes the bridge into the agent directory and edits the user's files
// for it, in one transaction. It also finishes an install that was killed.
func Install(ws *workspace.Workspace, options InstallOptions) (plan Plan, err error) {
	err = textfile.Transact(func(tx *textfile.Tx) (err error) {
		tx.Trace = options.trace
		plan, err = planInstall(tx, ws, options)
		return err
	})
	return plan, err
}

func planInstall(tx *textfile.Tx, ws *workspace.Workspace, options InstallOptions) (Plan, error) {
	in, err := begin(tx, ws)
	if err != nil {
		return Plan{}, err
	}
	if err := in.install(options); err != nil {
		return Plan{}, in.explainReadOnly(err)
	}

	// The edits hold in every project. What the user is told holds in this one.
	here, err := Survey(ws, pi.Args{})
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Changes: in.changes, Servers: in.servers(), ReplacesAdapter: in.replacesAdapter}
	for i, state := range in.parts {
		inProject := slices.DeleteFunc(here[i].ConflictsWith, func(x pi.Extension) bool { return !x.InProject })
		state.ConflictsWith = slices.Concat(state.ConflictsWith, inProject)
		plan.Parts = append(plan.Parts, state)
	}
	if plan.Runs(Gateway) && permsys.Among(ws.Extensions(pi.Args{})) {
		plan.NotExempt = permsys.NotExempt(in.files[permsys.PolicyFile].Document, enabledServers(plan.Servers))
	}
	return plan, nil
}

// Refresh brings an installed bridge up to date with this binary, with the
// gateway's switch and with the servers, and finishes an install that was killed.
// It returns anything that the user should hear of that.
func Refresh(dirs pi.Dirs) (notices []string, err error) {
	if _, err := os.Stat(Entry(dirs)); err != nil {
		return nil, nil //nolint:nilerr // A bridge given with -e has nothing to refresh.
	}
	// This comes apart from the rest, so that a file which cannot be edited does not keep an old bridge.
	if err := write(dirs.Global(folder).Path, FromInstall, ""); err != nil {
		return nil, err
	}
	// Where the list cannot be saved, Pi only starts a little later.
	_ = textfile.Transact(func(tx *textfile.Tx) error {
		changes, err := changeBinaryList(tx, dirs, (*binaryList).addRunning)
		if err != nil {
			return err
		}
		return changes.write(tx)
	})
	return settle(dirs)
}

// settle is the part of [Refresh] that concerns the user's files.
func settle(dirs pi.Dirs) (notices []string, err error) {
	if _, err := os.Stat(Entry(dirs)); err != nil {
		return nil, nil //nolint:nilerr // Without an installed bridge, no file is ours to edit.
	}
	var in *installer
	err = textfile.Transact(func(tx *textfile.Tx) (err error) {
		in, err = begin(tx, workspace.In(dirs, pi.AsSaved))
		if err != nil {
			return err
		}
		return in.refresh()
	})
	if err != nil {
		return nil, err
	}
	for _, change := range in.changes {
		notices = append(notices, "extension-settings: "+change.Past+" "+change.Object+".")
	}
	return notices, nil
}

// An installer plans one transaction. It edits the files in memory, and save
// hands them to the transaction.
type installer struct {
	tx    *textfile.Tx
	ws    *workspace.Workspace
	files map[string]*userFile // editedFiles, by name

	// earlier is the record as it was read. record also has this transaction's edits.
	earlier, record record
	// takenBack select the edits that are undone here, and so leave the record.
	takenBack []func(edit) bool

	// parts are their states in a project that adds no extension.
	parts           []State
	changes         []Change
	replacesAdapter bool
}

func begin(tx *textfile.Tx, ws *workspace.Workspace) (*installer, error) {
	r, err := decodeRecord(jsonfile.ReadIn(tx, recordFile(ws.Dirs)))
	if err != nil {
		return nil, err
	}
	in := &installer{tx: tx, ws: ws, files: map[string]*userFile{}, earlier: r, record: r}
	for _, name := range editedFiles {
		in.files[name] = openUserFile(tx, ws.Dirs, name, &in.record)
	}
	// Survey reads the files again. If they have changed by then, the transaction starts over.
	in.parts, err = Survey(workspace.In(ws.Dirs, pi.NotApproved), pi.Args{})
	return in, err
}

func (in *installer) did(verb, past, object string) {
	in.changes = append(in.changes, Change{verb, past, object})
}

func (in *installer) install(options InstallOptions) error {
	if begun := in.record.Unfinished; begun != nil {
		in.did("finish", "Finished", "an install that was interrupted")
		options.Replace = options.Replace || begun.Replace
		if len(options.Only) == 0 {
			options.Only = begun.Only
		}
	}
	bridge, err := in.bridgeChanges()
	if err != nil {
		return err
	}
	if len(bridge) > 0 {
		in.did("install", "Installed", Entry(in.ws.Dirs))
	}
	settings := in.files[pi.SettingsFile]
	if settings.err != nil {
		return settings.err
	}
	if !isListedFirst(settings.Document) {
		if err := listFirst(settings); err != nil {
			return err
		}
		in.did("list", "Listed", "extension-settings first in "+settings.Path())
	}
	if err := in.switchOnOnly(options.Only); err != nil {
		return err
	}
	if options.Replace {
		if err := in.replace(); err != nil {
			return err
		}
	}
	if err := in.followGateway(func(edit) bool { return false }); err != nil {
		return err
	}
	return in.save(options, bridge)
}

// bridgeChanges returns what makes the installed bridge this binary's.
func (in *installer) bridgeChanges() (fileChanges, error) {
	list, err := changeBinaryList(in.tx, in.ws.Dirs, func(list *binaryList) error {
		if PackageSource(in.ws) == "" {
			list.Packages = nil // pi remove leaves the files of a local package.
		}
		return list.addRunning()
	})
	if err != nil {
		return nil, err
	}
	files, err := outdatedFiles(in.ws.Global(folder).Path, FromInstall, "")
	return append(list, files...), err
}

func (in *installer) refresh() error {
	if in.record.Unfinished != nil {
		return in.install(InstallOptions{})
	}
	if err := in.files[pi.SettingsFile].err; err != nil {
		return err
	}
	// What was added once and is gone, the user has removed.
	err := in.followGateway(func(wanted edit) bool { return slices.ContainsFunc(in.earlier.Edits, wanted.equal) })
	if err != nil || len(in.changes)+len(in.takenBack) == 0 {
		return err
	}
	return in.save(InstallOptions{}, nil)
}

// switchOnOnly sets the switches that are not as wanted.
func (in *installer) switchOnOnly(wanted []Part) error {
	for i, state := range in.parts {
		on := slices.Contains(wanted, state.Part)
		if len(wanted) == 0 || on == state.SwitchedOn {
			continue
		}
		if err := in.files[switchesFile].assign(Name, string(state.Part), rawjson.Quote(strconv.FormatBool(on))); err != nil {
			return err
		}
		in.parts[i].SwitchedOn = on
		in.did("set", "Set", string(state.Part)+" to "+strconv.FormatBool(on)+" in "+in.files[switchesFile].Path())
	}
	return nil
}

// replace switches off what conflicts with a part, and takes over its servers.
func (in *installer) replace() error {
	for i, state := range in.parts {
		if !state.Conflicts() {
			continue
		}
		for _, other := range state.ConflictsWith {
			if err := switchOff(in.files[pi.SettingsFile], in.ws.Dirs, other); err != nil {
				return err
			}
			in.did("switch off", "Switched off", other.Source)
			in.replacesAdapter = in.replacesAdapter || other.Name == mcpAdapter
		}
		in.parts[i].ConflictsWith = nil
	}
	if !runs(in.parts, Gateway) {
		return nil
	}
	in.record.Exempt = in.record.Exempt || permsys.Among(in.ws.Extensions(pi.Args{}))

	// The adapter reads some files unasked. Another project may have them, if this one has none.
	servers := in.files[serversFile]
	if !slices.ContainsFunc(in.record.Edits, edit.namesAdapter) || servers.lists(mcpAdapter, "imports") {
		return nil
	}
	in.did("add", "Added", `"`+mcpAdapter+`" to "imports" in `+servers.Path()+", for the servers in the files that the adapter reads")
	return servers.appendTo("imports", mcpAdapter)
}

// followGateway makes the edits that belong to a running gateway, but for those
// to skip. If it does not run, it takes them back.
func (in *installer) followGateway(skip func(edit) bool) error {
	settings, policy := in.files[pi.SettingsFile], in.files[permsys.PolicyFile]
	piMCPOff := edit{Kind: appended, File: settings.name, Path: []string{"extensions"}, Value: rawjson.Quote(withoutPiMCP)}
	if !runs(in.parts, Gateway) {
		if slices.ContainsFunc(in.record.Edits, piMCPOff.equal) {
			in.takenBack = append(in.takenBack, piMCPOff.equal)
			in.did("switch", "Switched", "Pi's own MCP back on from the next start or /reload, since the gateway does not run")
			if err := piMCPOff.undo(settings.Document); err != nil {
				return err
			}
		}
		return in.takeBackExemptions()
	}

	if !settings.lists(withoutPiMCP, "extensions") && !skip(piMCPOff) {
		if err := settings.appendTo("extensions", withoutPiMCP); err != nil {
			return err
		}
		in.did("disable", "Disabled", "Pi's own MCP, whose place the gateway takes")
	}
	if !in.record.Exempt {
		return nil
	}
	keys := slices.DeleteFunc(permsys.MissingExemptions(policy.Document, enabledServers(in.servers())), func(key string) bool {
		return skip(edit{Kind: assigned, File: policy.name, Path: []string{"permission", key}, Value: permsys.Exemption})
	})
	for _, key := range slices.Backward(keys) {
		if err := policy.assign("permission", key, permsys.Exemption); err != nil {
			return err
		}
	}
	if len(keys) > 0 {
		in.did("add", "Added", strings.Join(keys, ", ")+" to "+policy.Path()+", so that "+permsys.Name+" leaves those tools to your mcp rules")
	}
	return nil
}

func (in *installer) takeBackExemptions() error {
	policy := in.files[permsys.PolicyFile]
	inPolicy := func(e edit) bool { return e.File == policy.name }
	if !slices.ContainsFunc(in.record.Edits, inPolicy) {
		return nil
	}
	in.takenBack = append(in.takenBack, inPolicy)
	in.did("remove", "Removed", "the keys for the gateway's tools from "+policy.Path())
	return policy.takeBackAll()
}

// servers returns the MCP configuration with the edits so far.
func (in *installer) servers() *config.Config {
	if servers := in.files[serversFile]; len(servers.changes()) > 0 {
		return config.Preview(in.ws, servers.Document)
	}
	return config.Load(in.ws)
}

func enabledServers(cfg *config.Config) (servers []names.Server) {
	for _, server := range cfg.Servers {
		if server.Enabled {
			servers = append(servers, names.Server{Name: server.Name, Prefix: server.Prefix})
		}
	}
	return servers
}

// save writes the record twice: before the other files, with every edit that may
// be in them from then on, and after them, with those that are.
//
// Until the bridge's entry is there Pi behaves as before, and from then on its
// next start finishes the install.
func (in *installer) save(options InstallOptions, bridge fileChanges) error {
	changes := slices.Concat(in.files[switchesFile].changes(), bridge) // The entry must not load a part that is not wanted.
	for _, name := range editedFiles {
		if err := in.files[name].noteLayout(in.earlier); err != nil {
			return err
		}
		if name != switchesFile {
			changes = append(changes, in.files[name].changes()...)
		}
	}
	if len(in.changes) == 0 && in.record.Exempt == in.earlier.Exempt {
		return nil
	}

	ahead, final := in.record, in.record
	ahead.Unfinished, final.Unfinished = &options, nil
	for _, selects := range in.takenBack {
		final.Edits = slices.DeleteFunc(slices.Clone(final.Edits), selects)
	}
	first, err := ahead.encode()
	if err != nil {
		return err
	}
	last, err := final.encode()
	if err != nil {
		return err
	}
	file := recordFile(in.ws.Dirs)
	return slices.Concat(fileChanges{{File: file, text: first}}, changes, fileChanges{{File: file, text: last}}).write(in.tx)
}
