package runner

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/printable"
)

// A child's conversation is a session file of Pi's. The runner writes its
// beginning, and each of the child's sessions appends to it.

const sessionFormat = 3

func (c *child) conversationPath() string { return filepath.Join(c.dir, "conversation.jsonl") }

// createConversation starts the file with the messages that the child inherits.
func (c *child) createConversation(folder string, inherited []json.RawMessage) error {
	var file bytes.Buffer
	lines := json.NewEncoder(&file)
	now := time.Now().UTC()
	err := lines.Encode(map[string]any{"type": "session", "version": sessionFormat, "id": rand.Text(), "timestamp": now, "cwd": folder})
	var previous any
	for i, message := range inherited {
		id := fmt.Sprintf("%08x", i)
		entry := map[string]any{"type": "message", "id": id, "parentId": previous, "timestamp": now, "message": message}
		err = errors.Join(err, lines.Encode(entry))
		previous = id
	}
	c.Inherited = int64(file.Len())
	err = errors.Join(err, os.MkdirAll(c.dir, 0o700))
	if err == nil {
		err = os.WriteFile(c.conversationPath(), file.Bytes(), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the subagent's conversation: %w", err)
	}
	return nil
}

// checkConversation returns an error if the conversation file is gone. Without this
// check, Pi would resume with an empty conversation.
func (c *child) checkConversation() error {
	if _, err := os.Stat(c.conversationPath()); err != nil {
		return fmt.Errorf("the conversation of subagent %s is gone: start a new one", c.ID)
	}
	return nil
}

// An Entry is one step of a transcript.
type Entry struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

// A Kind says what an entry is.
type Kind string

// The kinds.
const (
	UserText      Kind = "user" // the task, or a message from the parent
	AssistantText Kind = "assistant"
	Call          Kind = "call"
	Output        Kind = "output" // of a tool
	Diff          Kind = "diff"   // of an edit
	Error         Kind = "error"  // of a tool or of the model
)

// Transcript returns the child's own conversation from an offset, and the offset
// at which to go on. Tools' output is cut short.
func (r *Runner) Transcript(id string, offset int64) (entries []Entry, next int64, err error) {
	r.mu.Lock()
	c, err := r.find(id)
	r.mu.Unlock()
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(c.conversationPath())
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	next = max(offset, c.Inherited)
	lines := bufio.NewReader(io.NewSectionReader(file, next, 1<<62))
	for {
		line, err := lines.ReadString('\n')
		if err != nil { // the end, or a line that is still being written
			return entries, next, nil
		}
		entries = append(entries, entriesOf(gjson.Parse(line))...)
		next += int64(len(line))
	}
}

func entriesOf(line gjson.Result) (entries []Entry) {
	const longestOutput, longestDiff = 600, 4000
	add := func(kind Kind, text string) {
		if text != "" {
			entries = append(entries, Entry{kind, text})
		}
	}
	switch message := line.Get("message"); {
	case line.Get("type").Str == "custom_message":
		add(UserText, textOf(line))
	case message.Get("role").Str == "user":
		add(UserText, textOf(message))
	case message.Get("role").Str == "assistant":
		add(AssistantText, textOf(message))
		for _, call := range message.Get(`content.#(type=="toolCall")#`).Array() {
			add(Call, describeCall(call.Get("name").Str, call.Get("arguments")))
		}
		add(Error, message.Get("errorMessage").Str)
	case message.Get("isError").Bool():
		add(Error, printable.Truncate(textOf(message), longestOutput))
	case message.Get("toolName").Str == "edit" && message.Get("details.diff").Str != "":
		add(Diff, printable.Truncate(message.Get("details.diff").Str, longestDiff))
	case message.Get("role").Str == "toolResult":
		add(Output, printable.Truncate(textOf(message), longestOutput))
	}
	return entries
}

// textOf returns a message's text, without its thinking and its calls.
func textOf(message gjson.Result) string {
	content := message.Get("content")
	parts := []string{content.Str}
	for _, block := range content.Get(`#(type=="text")#.text`).Array() {
		parts = append(parts, block.Str)
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

const longestDetail = 200

// describeCall names a tool and the first text among its arguments.
func describeCall(tool string, arguments gjson.Result) string {
	for _, argument := range arguments.ForEach {
		if argument.Str != "" {
			return tool + " " + strings.Join(strings.Fields(printable.Truncate(argument.Str, longestDetail)), " ")
		}
	}
	return tool
}
