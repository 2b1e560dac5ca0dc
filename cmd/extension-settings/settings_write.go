package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/internal/textfile"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

func (a *app) setCommand() *cobra.Command {
	var flags scopeFlags
	var force bool
	cmd := flags.addForWriting(&cobra.Command{
		Use:   "set EXTENSION ID VALUE",
		Short: "Change a setting",
		Long: `Change a setting, and no other byte of its file.

A value that the setting's definition excludes is refused. Put -- before a value that looks like a flag.`,
		Example: `  extension-settings set powerbar separator ' | '
  extension-settings set pi-tiered-subagents maxConcurrent 8 --project`,
		Args:              cobra.ExactArgs(3),
		ValidArgsFunction: a.completeSettingAndValue,
		RunE: a.withSettings(func(settings *registry.Registry, args []string) error {
			key := keyOf(args)
			text := args[2]
			before := settings.Read()
			setting := before.Setting(key)
			if setting.IsSecret() && flags.project && setting.Definition == nil {
				return fmt.Errorf("%s may be a secret, so it is not saved in the project's file: %w", key, before.Err())
			}
			if setting.IsSecret() && flags.project {
				return fmt.Errorf("%s is a secret, which is never saved in the project's file; leave out --project", key)
			}
			if err := setting.Check(flags.scope(), text); err != nil && !force {
				return settingscheck.Refusal(key, err, "--force writes it anyway")
			}
			change := settingsstore.Change{Key: key, Text: text, Secret: setting.IsSecret()}
			if err := settings.Store().Apply(flags.scope(), change); err != nil {
				return err
			}
			a.nameLinkedFile(settings.Store(), flags.scope())
			a.explainSet(before, settings.Read(), key, flags.scope())
			return nil
		}),
	})
	cmd.Flags().BoolVar(&force, "force", false, "write a value that the definition excludes")
	return withDashedArguments(a.withTrust(cmd))
}

// nameLinkedFile says so when a write went to a file outside the project.
func (a *app) nameLinkedFile(store *settingsstore.Store, scope settingsstore.Scope) {
	if target := store.RealPath(scope); target != store.Path(scope) {
		a.note("saved in %s, to which the project's file is a link", target)
	}
}

// explainSet says why a value that was written may have no effect.
func (a *app) explainSet(before, after registry.Snapshot, key settingsstore.Key, scope settingsstore.Scope) {
	setting := after.Setting(key)
	didYouMean := suggestion(before, key)
	switch {
	case setting.Definition != nil:
	case len(after.Definitions(key.Extension)) > 0:
		a.note("saved, though %s has registered no setting %q%s", key.Extension, key.ID, didYouMean)
	case didYouMean != "":
		a.note("saved, though no extension named %q is registered%s", key.Extension, didYouMean)
	}
	if inForce, _ := setting.InForce(); scope == settingsstore.Global && inForce.Origin == settingsstore.Project {
		a.note("saved, but the project's value %s hides it here (%s)", printable.Value(inForce.Text), after.Project.Path())
	}
}

func (a *app) unsetCommand() *cobra.Command {
	var flags scopeFlags
	return withDashedArguments(a.withTrust(flags.addForWriting(&cobra.Command{
		Use:               "unset EXTENSION ID",
		Short:             "Remove a setting from one file, so that the value below it applies",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeSetting,
		RunE: a.withSettings(func(settings *registry.Registry, args []string) error {
			key := keyOf(args)
			before := settings.Read()
			if err := settings.Store().Unset(flags.scope(), key.Extension, key.ID); err != nil {
				return err
			}
			if before.Layer(flags.scope()).Has(key.Extension, key.ID) {
				a.nameLinkedFile(settings.Store(), flags.scope())
			} else {
				a.note("%s was not set in the %s file%s", key, flags.scope(), suggestion(before, key))
			}
			if inForce, _ := settings.Read().Setting(key).InForce(); inForce.Origin == settingsstore.Project {
				a.note("the project's value %s still applies here; add --project to remove it", printable.Value(inForce.Text))
			}
			return nil
		}),
	})))
}

func (a *app) registerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "register [FILE]",
		Short: "Replace an extension's definitions with those in a file or on stdin",
		Long: `Replace an extension's definitions with those in a file or on stdin. It holds the payload of
Pi's event pi-extension-settings:register:

  {"name": "powerbar", "settings": [{"id": "separator", "label": "Separator", "defaultValue": " | "}]}

A bad definition is reported and left out, and the exit status is then 1. No value is written.`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withSettings(a.registerExtension),
	}
}

func (a *app) registerExtension(settings *registry.Registry, args []string) error {
	source, payload, err := a.readPayload(args)
	if err != nil {
		return err
	}
	extension, problems, err := registry.Parse(source, payload)
	if err != nil {
		return err
	}
	if settings.Builtin(extension.Name) {
		return fmt.Errorf("%s is built in, and its definitions cannot be replaced", extension.Name)
	}
	if err := settings.Register(extension); err != nil || len(problems) == 0 {
		return err
	}
	a.warnAll(problems)
	return errNo
}

// readPayload takes a pipe for a file too, as in register <(…).
func (a *app) readPayload(args []string) (source string, payload []byte, err error) {
	source = "stdin"
	from := a.stdin
	if len(args) > 0 && args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return "", nil, err
		}
		defer file.Close()
		source = args[0]
		from = file
	}
	payload, err = io.ReadAll(io.LimitReader(from, textfile.MaxSize+1))
	if len(payload) > textfile.MaxSize {
		err = fmt.Errorf("%s is larger than the limit of 64 MiB", source)
	}
	return source, payload, err
}

func (a *app) unregisterCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "unregister EXTENSION",
		Short:             "Forget an extension's definitions, and keep its values",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeExtension,
		RunE: a.withSettings(func(settings *registry.Registry, args []string) error {
			found, err := settings.Unregister(args[0])
			if err == nil && !found {
				a.note("%s was not registered", args[0])
			}
			return err
		}),
	}
}
