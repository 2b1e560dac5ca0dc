package main

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/gateway"
	"github.com/extensionsettings/extension-settings/internal/printable"
)

func (a *app) signInCommands() []*cobra.Command {
	return []*cobra.Command{a.mcpLoginCommand(), a.mcpLogoutCommand()}
}

func (a *app) mcpLoginCommand() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "login SERVER",
		Short: "Sign in to a remote server with OAuth",
		Long: `Sign in to a remote server with OAuth.

The page to approve on is printed, and opened in $BROWSER or the desktop's browser. If your browser is on
another machine, paste the address that it ends on. Running sessions use the sign-in at their next call.`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFromCache(serverNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withGateway(cmd.Context(), func(ctx context.Context, g *gateway.Gateway) error {
				if err := g.Login(ctx, args[0], a.signInPrompt(!noBrowser)); err != nil {
					return fmt.Errorf("cannot sign in to %s: %w", args[0], err)
				}
				a.say("Signed in to %s.", args[0])
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the page")
	return a.withWorkspace(cmd)
}

func (a *app) signInPrompt(browse bool) client.Prompt {
	pasted := bufio.NewScanner(a.stdin)
	return client.Prompt{
		Show: func(page string) {
			fmt.Fprintf(a.stderr, "Approve the sign-in on this page:\n\n%s\n\n", printable.Line(page))
			fmt.Fprintln(a.stderr, "If your browser is on another machine, paste the address that it ends on, and press Enter.")
			if browse {
				client.OpenBrowser(page)
			}
		},
		Paste: func(_ context.Context, retry string) (string, error) {
			if retry != "" {
				fmt.Fprintln(a.stderr, retry)
			}
			if !pasted.Scan() {
				return "", io.EOF
			}
			return pasted.Text(), nil
		},
	}
}

func (a *app) mcpLogoutCommand() *cobra.Command {
	return a.withWorkspace(&cobra.Command{
		Use:               "logout SERVER",
		Short:             "Forget the sign-in to a server",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeFromCache(serverNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withGateway(cmd.Context(), func(_ context.Context, g *gateway.Gateway) error {
				switch signedIn, err := g.Logout(args[0]); {
				case err != nil:
					return err
				case signedIn:
					a.say("Signed out of %s.", args[0])
				default:
					a.say("Not signed in to %s.", args[0])
				}
				return nil
			})
		},
	})
}

func serverNames(g *gateway.Gateway) []string { return g.Config().Names() }
