package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/runner/checkout"
)

// Result is the status and the output of a run.
type Result struct {
	Status
	// Text is the answer or the question. If the run ended early, it is everything that the run said.
	Text string `json:"text"`
	// Question is the end of Text, if the run ended with one.
	Question string `json:"question,omitempty"`
	// Whole is the file that holds Text, if that is too long for a model.
	Whole string   `json:"whole,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// OutOfBudget says that a cost limit was reached, so only the person can let the child go on.
	OutOfBudget bool `json:"outOfBudget,omitempty"`
	// Files are those that the run changed, from the root of the checkout.
	Files []string `json:"files,omitempty"`
	// Worktree has the child's work, and Apply is the command that brings it to the user's files.
	Worktree *checkout.Location `json:"worktree,omitempty"`
	Apply    string             `json:"apply,omitempty"`
}

// longestText is Pi's limit for a tool's result, in bytes.
const longestText = 50 << 10

func (c *child) keepLongText() {
	path := filepath.Join(c.dir, fmt.Sprintf("result-%d.md", c.Runs))
	if len(c.Text) > longestText && os.WriteFile(path, []byte(c.Text), 0o600) == nil {
		c.Whole = path
	}
}

// Report formats the result for the parent's model.
func (r Result) Report() string {
	lines := []string{r.Summary()}
	for _, note := range r.Notes {
		lines = append(lines, "Note: "+note)
	}
	lines = append(lines, r.Changes()...)
	switch {
	case r.Whole != "":
		lines = append(lines, "", strings.ToValidUTF8(r.Text[:longestText], "")+"…", "", "[Cut short. The whole text is in "+r.Whole+"]")
	case r.Text != "":
		lines = append(lines, "", r.Text)
	}
	if next := r.NextStep(); next != "" {
		lines = append(lines, "", next)
	}
	return strings.Join(lines, "\n")
}

// Changes returns lines that list the changed files and say how to apply a worktree. A
// completed run with no worktree gets no list, because its answer describes the changes.
func (r Result) Changes() (lines []string) {
	if r.State.Active() {
		return nil
	}
	if len(r.Files) > 0 && (r.State != Completed || r.Worktree != nil) {
		lines = append(lines, "Changed files: "+listFiles(r.Files))
	}
	if r.Worktree == nil {
		return lines
	}
	if !r.hasWorktree() {
		return append(lines, "The worktree has been applied or discarded.")
	}
	return append(lines,
		"The work is in the worktree "+r.Worktree.Path,
		"To apply it: "+worktreeCommand("apply", r.ID),
		"To remove it: "+worktreeCommand("discard", r.ID))
}

func listFiles(files []string) string {
	const most = 50
	list := printable.Line(strings.Join(files[:min(len(files), most)], ", "))
	if len(files) > most {
		list += fmt.Sprintf(" and %d more", len(files)-most)
	}
	return list
}

// Summary describes the run's status in one sentence.
func (s Status) Summary() string {
	verb := map[State]string{
		Queued: "is queued", Running: "is running", Completed: "completed", Asking: "has a question",
		Partial: "ended with a partial result", Stopped: "was stopped", Failed: "failed",
	}[s.State]
	if s.Detail != "" {
		verb += ": " + s.Detail
	}
	return fmt.Sprintf("%s %s [%s, %s, %s, $%.3f]", s.title(), verb, s.Model, s.TurnCount(), count(s.Tokens, "token"), s.Cost)
}

// TurnCount gives the turns taken, and the limit if there is one.
func (s Status) TurnCount() string {
	if s.TurnLimit > 0 {
		return fmt.Sprintf("%d/%d turns", s.Turns, s.TurnLimit)
	}
	return count(int64(s.Turns), "turn")
}

// Choice names the run's model, and says why it has it.
func (s Status) Choice() string { return s.Model + ": " + s.Routing }

// Verbose formats a child's routing and transcript for the parent's model. A long
// transcript is cut to its end.
func (r *Runner) Verbose(s Status) string {
	entries, _, err := r.Transcript(s.ID, 0)
	if err != nil {
		return err.Error()
	}
	var lines strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&lines, "\n[%s] %s", entry.Kind, entry.Text)
	}
	transcript := lines.String()
	if over := len(transcript) - longestText; over > 0 {
		transcript = "\n…" + strings.ToValidUTF8(transcript[over:], "")
	}
	return "Model " + s.Choice() + "\n\nTranscript:" + transcript
}

func (s Status) title() string { return "Subagent " + s.label() }

func (s Status) label() string { return fmt.Sprintf("%s (%s: %s)", s.ID, s.DisplayName, s.Task) }

// NextStep tells the parent's model what to do next. It ends [Result.Report], and is not
// shown to the user.
func (r Result) NextStep() string {
	switch {
	case r.State.Active() && r.Background:
		return "Its result will come to you as a message. Go on with other work, or end your turn; do not poll."
	case r.OutOfBudget && (r.State == Asking || r.State == Partial):
		return "Its budget is spent. Tell the user, who alone can let it go on. Do not start another subagent for the same task."
	case r.State == Asking:
		return fmt.Sprintf("To answer, call subagent with resume: %q and your answer as the prompt.", r.ID)
	case r.State == Completed && r.hasWorktree():
		return fmt.Sprintf("To merge the work into the user's files yourself, call subagent with only apply: %q.", r.ID)
	case r.State == Partial:
		return fmt.Sprintf("To let it go on, call subagent with resume: %q.", r.ID)
	}
	return ""
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
