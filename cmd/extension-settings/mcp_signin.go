package main

import "github.com/spf13/cobra"

func (a *app) signInCommands() []*cobra.Command {
	return nil
}
