package main

import "github.com/spf13/cobra"

func (a *app) subagentCommands() []*cobra.Command {
	return nil
}
