package bridge

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
)

// A ReadOnlyError says that an install met a file which cannot be written, as
// in an agent directory that Nix generates. Nothing was changed.
type ReadOnlyError struct {
	Cause problem.Problem
	// Steps are the edits that the install would have made, for the user to make by hand.
	Steps []string
}

func (e *ReadOnlyError) Error() string { return e.Cause.Error() }
func (e *ReadOnlyError) Unwrap() error { return e.Cause }

// explainReadOnly turns the refusal to write a user's file into a [ReadOnlyError].
func (in *installer) explainReadOnly(err error) error {
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EROFS) {
		return err
	}
	cause := problem.From(err)
	for _, file := range in.files {
		if file.file.Path == cause.File {
			cause.Next = "make it writable, or make the edits above where it is generated, and run install again"
			return &ReadOnlyError{Cause: cause, Steps: in.stepsByHand()}
		}
	}
	return err
}

func (in *installer) stepsByHand() []string {
	var steps []string
	add := func(file, format string, args ...any) {
		steps = append(steps, "In "+in.files[file].file.Path+", "+fmt.Sprintf(format, args...))
	}
	settings, err := jsonfile.Parse(pi.SettingsFile, []byte(in.files[pi.SettingsFile].before))
	if err != nil || !isListedFirst(settings) {
		add(pi.SettingsFile, `put %q first in "extensions"`, entry)
	}
	for _, e := range in.record.Edits[len(in.earlier.Edits):] {
		switch e.Kind {
		case appended:
			add(e.File, "add %s to %q", e.Value, e.Path[0])
		case assigned:
			add(e.File, "put %q: %s first in %q", e.Path[1], e.Value, e.Path[0])
		case switchedOff:
			// The name, and not the source, which may hold a token.
			name := pi.ExtensionName(pi.PackageSource(jsonfile.Value{Result: gjson.Parse(e.Former)}))
			add(e.File, `remove %s from "packages"`, name)
		case created:
		}
	}
	return steps
}
