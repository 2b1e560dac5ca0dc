package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// shield stands before an argument to keep it from being parsed as a flag. No
// real argument can hold it.
const shield = "\x00"

// withDashedArguments lets a command take -1, or ->, as an argument wherever it
// stands among the flags. cobra would call it an unknown flag, so the command
// takes over the parsing.
func withDashedArguments(cmd *cobra.Command) *cobra.Command {
	check := cmd.Args
	run := cmd.RunE
	complete := cmd.ValidArgsFunction
	cmd.DisableFlagParsing = true
	cmd.Args = nil
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		args, err := parseDashed(cmd, words)
		if help, _ := cmd.Flags().GetBool("help"); help {
			return cmd.Help()
		}
		if err == nil {
			err = check(cmd, args)
		}
		if err != nil {
			return usageError(cmd, err)
		}
		return run(cmd, args)
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, words []string, typed string) ([]string, cobra.ShellCompDirective) {
		args, err := parseDashed(cmd, words)
		if err != nil { // Such as a -C whose directory is being typed.
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
		return complete(cmd, args, typed)
	}
	return cmd
}

func parseDashed(cmd *cobra.Command, words []string) ([]string, error) {
	shielded := make([]string, len(words))
	for i, word := range words {
		if name := strings.TrimLeft(word, "-"); name != word && word != "--" && (name == "" || !isLetter(name[0])) {
			word = shield + word
		}
		shielded[i] = word
	}
	cmd.DisableFlagParsing = false
	if err := cmd.ParseFlags(shielded); err != nil {
		return nil, err
	}
	args := cmd.Flags().Args()
	for i := range args {
		args[i] = strings.TrimPrefix(args[i], shield)
	}
	return args, cmd.ValidateFlagGroups()
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
