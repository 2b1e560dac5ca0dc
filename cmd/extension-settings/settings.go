package main

import "github.com/spf13/cobra"

func (a *app) settingsCommands(root *cobra.Command) []*cobra.Command {
	return nil
}
