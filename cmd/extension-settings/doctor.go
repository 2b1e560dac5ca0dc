package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	return a.withJSON(a.withWorkspace(&cobra.Command{
		Use:   "doctor",
		Short: "Report every problem in every file: where, why and what to do",
		Long: `Report every problem in every file: where, why and what to do.

It changes nothing and starts no server. The exit status is 1 if there is a problem; notes do not count.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			ws, err := a.workspace()
			if err != nil {
				return err
			}
			findings := doctor.Examine(ws)
			healthy := !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Severity == doctor.Problem })
			if a.json {
				err = a.printJSON(findings)
			} else {
				a.printFindings(findings, healthy)
			}
			if err == nil && !healthy {
				return errNo
			}
			return err
		},
	}))
}

func (a *app) printFindings(findings []doctor.Finding, healthy bool) {
	for _, f := range findings {
		if f.File == "" {
			a.say("%s: %s", f.Severity, f.Message)
		} else {
			a.say("%s: %s: %s", f.Position(), f.Severity, f.Message)
		}
		if f.Next != "" {
			a.say("    %s", f.Next)
		}
	}
	if healthy {
		a.say("No problems found.")
	}
}
