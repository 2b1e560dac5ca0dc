package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/extensionsettings/extension-settings/internal/proc"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

const (
	// secretTimeout leaves a person time to unlock a password manager.
	secretTimeout = time.Minute
	maxSecret     = 1 << 20
)

// RunShell returns what a shell command prints. Its error completes "the
// command …", and quotes neither the command nor its output.
func RunShell(ctx context.Context, command string, ws *workspace.Workspace) (string, error) {
	process, err := proc.Start(inShell(command, ws))
	if err != nil {
		return "", fmt.Errorf("did not start: %w", err)
	}
	defer process.Stop()
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	context.AfterFunc(ctx, process.Stop)

	output, _ := io.ReadAll(io.LimitReader(process.Stdout, maxSecret+1)) // how it ended says more
	if len(output) > maxSecret {
		return "", errors.New("printed more than 1 MiB")
	}
	switch err := process.Wait(); {
	case ctx.Err() != nil:
		return "", errors.New("did not finish within a minute")
	case err != nil:
		return "", fmt.Errorf("failed with %w", err)
	}
	if secret := strings.TrimSpace(string(output)); secret != "" {
		return secret, nil
	}
	return "", errors.New("printed nothing")
}
