package jq

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/itchyny/gojq"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// childFlag is followed by the lengths of the filter and of the input, which are both on stdin.
const childFlag = "--run-jq-filter"

// statusFailed is the exit status of a failed filter, whose reason is on stderr. A
// crash of the Go runtime has another status.
const statusFailed = 1

// The limits of one filter. Each grows with the input, which as Go values takes
// some ten times the size of its text.
const (
	baseTime       = 5 * time.Second
	timePerMiB     = time.Second / 2
	baseMemory     = 256 << 20
	memoryPerByte  = 20
	baseOutput     = 8 << 20
	outputPerByte  = 2
	watchInterval  = 10 * time.Millisecond
	maxErrorLength = 300
)

// ServeIfChild runs a filter and exits if [Run] started this process. Otherwise it returns at once.
func ServeIfChild() {
	if len(os.Args) != 4 || os.Args[1] != childFlag {
		return
	}
	filterBytes, filterErr := strconv.Atoi(os.Args[2])
	inputBytes, inputErr := strconv.Atoi(os.Args[3])
	if err := errors.Join(filterErr, inputErr); err != nil {
		exit(err)
	}
	maxTime := baseTime + time.Duration(inputBytes>>20)*timePerMiB
	maxMemory := baseMemory + memoryPerByte*uint64(inputBytes)
	debug.SetMemoryLimit(int64(maxMemory / 2)) // Garbage is collected long before it could count.
	// One huge copy cannot be interrupted, so polling alone would notice it too late.
	_ = capMemory(2 * maxMemory) // A sandbox may forbid this, and polling then has to do.
	go func() { exit(awaitLimit(maxTime, maxMemory)) }()
	filter := make([]byte, filterBytes)
	if _, err := io.ReadFull(os.Stdin, filter); err != nil {
		exit(err)
	}
	exit(apply(string(filter), os.Stdin, os.Stdout, baseOutput+outputPerByte*inputBytes))
}

func exit(err error) {
	if err == nil {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, printable.FirstLine(err.Error(), maxErrorLength))
	os.Exit(statusFailed)
}

// awaitLimit returns when the process has run too long or grown too large.
func awaitLimit(maxTime time.Duration, maxMemory uint64) error {
	deadline := time.Now().Add(maxTime)
	var memory runtime.MemStats
	for time.Now().Before(deadline) {
		time.Sleep(watchInterval)
		runtime.ReadMemStats(&memory)
		if memory.Sys-memory.HeapReleased > maxMemory {
			return fmt.Errorf("it needed more than %d MiB of memory", maxMemory>>20)
		}
	}
	return fmt.Errorf("it ran for more than %v", maxTime)
}

func apply(filter string, in io.Reader, out io.Writer, maxOutput int) error {
	code, err := compile(filter)
	if err != nil {
		return err
	}
	input, err := decode(in)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out)
	written := 0
	for values := code.Run(input); ; {
		value, ok := values.Next()
		if !ok {
			return buffered.Flush()
		}
		if halt, ok := value.(*gojq.HaltError); ok && halt.Value() == nil {
			return buffered.Flush()
		}
		if err, ok := value.(error); ok {
			return err
		}
		line, _ := gojq.Marshal(value) // It never fails.
		written += len(line) + 1
		if written > maxOutput {
			return fmt.Errorf("its output passed %d MiB", maxOutput>>20)
		}
		if _, err := buffered.Write(append(line, '\n')); err != nil {
			return err
		}
	}
}

// decode keeps numbers as they are written, so that large integers stay exact.
func decode(in io.Reader) (any, error) {
	decoder := json.NewDecoder(in)
	decoder.UseNumber()
	var values []any
	for {
		var value any
		err := decoder.Decode(&value)
		_, isNumber := value.(json.Number)
		switch {
		case err == nil && isNumber && runsOn(decoder.Buffered()):
			return nil, errors.New("the result is not JSON")
		case err == nil:
			values = append(values, value)
		case !errors.Is(err, io.EOF) || len(values) == 0:
			return nil, errors.New("the result is not JSON")
		case len(values) == 1:
			return values[0], nil
		default:
			return values, nil
		}
	}
}

// runsOn reports whether more text follows a number on its line. The decoder would take 2024-10-15 for three numbers, and 007 too.
func runsOn(rest io.Reader) bool {
	var next [1]byte
	n, _ := rest.Read(next[:]) // To find the number's end, the decoder has read the byte after it, if there is one.
	return n > 0 && next[0] != '\n' && next[0] != '\r'
}
