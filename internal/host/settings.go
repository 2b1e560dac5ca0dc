package host

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/doctor"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/settingsfile/backup"
	"github.com/extensionsettings/extension-settings/internal/tsstore"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/settingsstore/watch"
)

// settingsPart keeps registrations, serves the extensions' stores, and answers the slash
// commands.
type settingsPart struct {
	host *Host

	mu sync.Mutex
	// registered has the latest registration of each of this Pi's extensions, by name.
	registered map[string]registry.Extension
	// feed is nil, until an extension uses its store.
	feed     *tsstore.Feed
	stopFeed context.CancelFunc
	// stopGuard ends guardFiles, and waits for it.
	stopGuard func()
}

type settingsPlan struct {
	// Flags give another run of the binary this Pi's directories and trust.
	Flags  []string       `json:"flags"`
	Stores []tsstore.View `json:"stores,omitempty"`
	// Unheard has notices about extensions whose registration the bridge has missed.
	Unheard []string `json:"unheard,omitempty"`
}

func (p *settingsPart) plan(context.Context) any {
	plan := settingsPlan{Flags: p.flags()}
	if settings, err := builtin.Registry(p.host.ws); err == nil {
		plan.Stores = tsstore.Preload(settings)
	}
	if p.host.user == nil { // A subagent hears every extension.
		plan.Unheard = p.unheardNotices()
	}
	return plan
}

// unheardNotices gives each notice once, since doctor repeats it. With -e, which
// doctor cannot see, it gives them at every start.
func (p *settingsPart) unheardNotices() []string {
	var notices []string
	for _, unheard := range doctor.Unheard(p.host.ws, p.host.args) {
		notices = append(notices, printable.Line(unheard.Error()))
	}
	if len(p.host.args.Extensions) > 0 {
		return notices
	}
	return bridge.Unannounced(p.host.ws.Dirs, notices)
}

// flags select this host's workspace, with the trust that was given for the session.
func (p *settingsPart) flags() []string {
	ws := p.host.ws
	flags := []string{"--agent-dir", ws.Agent, "-C", ws.Project}
	switch {
	case ws.Approval == pi.Approved && ws.Trusted():
		return append(flags, "--approve")
	case ws.Approval == pi.NotApproved:
		return append(flags, "--no-approve")
	default:
		return flags
	}
}

// backUpSettings brings the private copies of both settings files up to date,
// and returns the notices to show once.
func backUpSettings(dirs pi.Dirs) []string {
	var notices []string
	for _, file := range settingsfile.Both(dirs) {
		private := backup.Of(dirs, file)
		missing, err := private.Keep()
		if err != nil {
			notices = append(notices, printable.Line(fmt.Sprintf("extension-settings: no copy of %s can be kept: %v", file.Path, err)))
		}
		for _, erasure := range private.Erasures(missing) {
			notices = append(notices, printable.Line(erasure.Error()))
		}
	}
	return notices
}

// guardFiles follows the settings files until ctx ends. The copies then have the
// edits made by hand while Pi runs, and a file that holds a secret stays private
// even if an editor or another program replaces it.
func (p *settingsPart) guardFiles(ctx context.Context) error {
	settings, err := builtin.Registry(p.host.ws)
	if err != nil {
		return err
	}
	for snapshot, err := range watch.Snapshots(ctx, settings) {
		if err != nil {
			return err
		}
		backUpSettings(p.host.ws.Dirs) // The next start gives the notices.
		if path := snapshot.Global.Path(); settingsfile.IsExposed(path) && settingscheck.HoldsSecret(snapshot) {
			_ = settingsfile.MakePrivate(path) // Registering reports a failure, and so does doctor.
		}
	}
	return nil
}

func (p *settingsPart) startGuard() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := p.guardFiles(ctx); err != nil {
			p.host.report(fmt.Errorf("restore will not know of settings that you edit by hand in this session: %w", err))
		}
	})
	p.stopGuard = func() {
		cancel()
		running.Wait()
	}
}

func (p *settingsPart) attach(s *session) {
	if s == p.host.user {
		p.startGuard()
	}
	// The bridge sends this only to start the host, and with it the guard.
	s.notifications["settings/changed"] = jsonrpc.Listen(func(struct{}) {})
	s.calls["settings/register"] = jsonrpc.Handle(func(_ context.Context, payloads []json.RawMessage) (any, error) {
		return nil, p.register(s, payloads)
	})
	s.calls["settings/list"] = jsonrpc.Handle(p.list)
	s.calls["settings/flags"] = jsonrpc.Handle(func(context.Context, struct{}) ([]string, error) {
		if definitions, err := builtin.Registry(p.host.ws); err == nil {
			p.registerAgain(definitions)
		}
		return p.flags(), nil
	})

	var subscribed sync.Once
	s.calls["settings/store"] = jsonrpc.Handle(func(_ context.Context, request tsstore.Request) ([]string, error) {
		feed, err := p.startFeed()
		if err != nil {
			return nil, err
		}
		defer subscribed.Do(func() { context.AfterFunc(s.ctx, func() { feed.Unsubscribe(storeSubscriber{s}) }) })
		// The flags are for the writes that come after the session.
		return p.flags(), feed.Answer(storeSubscriber{s}, request)
	})
}

type storeSubscriber struct{ session *session }

func (s storeSubscriber) Send(view tsstore.View) {
	_ = jsonrpc.Notify(s.session.ctx, s.session.conn, "settings/values", view) // It fails only once the session is over.
}

func (p *settingsPart) startFeed() (*tsstore.Feed, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.feed != nil {
		return p.feed, nil
	}
	settings, err := builtin.Registry(p.host.ws)
	if err != nil {
		return nil, err
	}
	feed := tsstore.NewFeed(settings)
	ctx, cancel := context.WithCancel(context.Background())
	p.feed = feed
	p.stopFeed = cancel
	go func() {
		if err := feed.Run(ctx); err != nil {
			p.host.report(fmt.Errorf("extensions will not see settings that are changed elsewhere until /reload: %w", err))
		}
	}()
	return feed, nil
}

func (p *settingsPart) close() {
	if p.stopGuard != nil {
		p.stopGuard()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopFeed != nil {
		p.stopFeed()
	}
}

func (p *settingsPart) register(s *session, payloads []json.RawMessage) error {
	definitions, err := builtin.Registry(p.host.ws)
	if err != nil {
		return err
	}
	var extensions []registry.Extension
	for _, payload := range payloads {
		extension, problems, err := tsstore.Parse(payload)
		s.warn(problems...)
		if err != nil {
			s.tell(levelWarning, err.Error())
		} else if !definitions.Builtin(extension.Name) {
			extensions = append(extensions, extension)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.registered == nil {
		p.registered = map[string]registry.Extension{}
	}
	for _, extension := range extensions {
		p.registered[extension.Name] = extension
	}
	return definitions.Register(extensions...)
}

// registerAgain makes the menu show this Pi's definitions. A Pi in another project may
// have registered another version of an extension since.
func (p *settingsPart) registerAgain(definitions *registry.Registry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = definitions.Register(slices.Collect(maps.Values(p.registered))...) // The first attempt has reported a failure.
}

type listParams struct {
	Scope settingsstore.Scope `json:"scope"`
}

func (p *settingsPart) list(_ context.Context, params listParams) (string, error) {
	definitions, err := builtin.Registry(p.host.ws)
	if err != nil {
		return "", err
	}
	p.registerAgain(definitions)
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n")
	}
	snapshot := definitions.Read()
	for _, malformed := range settingscheck.Malformed(snapshot) {
		line("%v", malformed)
	}
	for _, setting := range snapshot.Settings(snapshot.Extensions()...) {
		if value, ok := setting.InForce(); ok {
			line("%s = %q (%s)", setting.Key, settingscheck.Shown(setting, value.Text), value.Origin)
		}
	}
	line("To change one: extension-settings set EXT ID VALUE --%s", params.Scope)
	return strings.TrimSpace(text.String()), nil
}
