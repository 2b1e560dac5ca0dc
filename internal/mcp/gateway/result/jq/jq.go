// Package jq runs jq filters that a model has written.
//
// A filter is a program, and may loop or allocate without end. Go cannot limit
// the memory of a goroutine, so each filter runs in a child process of this same
// executable, which ends itself at a limit of time, memory or output. A filter
// sees its input and nothing else: no environment, no files and no modules.
package jq

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// maxFilterBytes bounds the work of [Check], which runs in the caller's process.
const maxFilterBytes = 16 << 10

// Check returns an error if the filter could not run on any input.
func Check(filter string) error {
	_, err := compile(filter)
	return err
}

func compile(filter string) (*gojq.Code, error) {
	if len(filter) > maxFilterBytes {
		return nil, fmt.Errorf("the jq filter is longer than %d bytes", maxFilterBytes)
	}
	query, err := gojq.Parse(filter)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("the jq filter is not valid: %w, at byte %d", err, syntax.Offset)
	}
	var code *gojq.Code
	if err == nil {
		code, err = gojq.Compile(query)
	}
	if err != nil {
		return nil, fmt.Errorf("the jq filter is not valid: %w", err)
	}
	return code, nil
}

// TrimBOM removes the byte order mark that a JSON file from Windows may start with.
func TrimBOM(text string) string { return strings.TrimPrefix(text, "\ufeff") }

// Run returns the filter's output for the JSON in input: each value as compact
// JSON, on a line of its own. Several values in a row are read as one array.
// The program's main function must begin with [ServeIfChild].
func Run(ctx context.Context, filter, input string) (string, error) {
	if err := Check(filter); err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("the jq filter could not be started: %w", err)
	}
	input = TrimBOM(input)
	var output strings.Builder
	var stderr bytes.Buffer
	child := exec.CommandContext(ctx, self, childFlag, strconv.Itoa(len(filter)), strconv.Itoa(len(input)))
	child.Env = []string{}
	child.Stdin = io.MultiReader(strings.NewReader(filter), strings.NewReader(input))
	child.Stdout = &output
	child.Stderr = &stderr
	err = child.Run()
	switch {
	case err == nil:
		return strings.TrimSuffix(output.String(), "\n"), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case child.ProcessState == nil:
		return "", fmt.Errorf("the jq filter could not be started: %w", err)
	case child.ProcessState.ExitCode() == statusFailed:
		return "", errors.New("the jq filter failed: " + strings.TrimSpace(stderr.String()))
	}
	// The Go runtime crashes when the system refuses it memory.
	return "", fmt.Errorf("the jq filter failed: its process ended, probably for lack of memory (%w)", err)
}
