package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Result is how a run stands, and what it has to show.
type Result struct {
	Status
	// Text is the answer or the question; of a run that ended early, all that it said.
	Text string `json:"text"`
	// Whole is the file that holds Text, if that is too long for a model.
	Whole string   `json:"whole,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// longestText is Pi's limit for a tool's result, in bytes.
const longestText = 50 << 10

func (c *child) keepLongText() {
	path := filepath.Join(c.dir, fmt.Sprintf("result-%d.md", c.Runs))
	if len(c.Text) > longestText && os.WriteFile(path, []byte(c.Text), 0o600) == nil {
		c.Whole = path
	}
}

// Report words the result for the parent's model.
func (r Result) Report() string {
	lines := []string{r.Summary()}
	for _, note := range r.Notes {
		lines = append(lines, "Note: "+note)
	}
	switch {
	case r.Whole != "":
		lines = append(lines, "", strings.ToValidUTF8(r.Text[:longestText], "")+"…", "", "[Cut short. The whole text is in "+r.Whole+"]")
	case r.Text != "":
		lines = append(lines, "", r.Text)
	}
	if next := r.nextStep(); next != "" {
		lines = append(lines, "", next)
	}
	return strings.Join(lines, "\n")
}

// Summary says in one sentence how the run stands.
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

// Account words a child's routing and transcript for the parent's model. Of a
// long transcript it gives the end.
func (r *Runner) Account(s Status) string {
	passages, _, err := r.Transcript(s.ID, 0)
	if err != nil {
		return err.Error()
	}
	var lines strings.Builder
	for _, passage := range passages {
		fmt.Fprintf(&lines, "\n[%s] %s", passage.Kind, passage.Text)
	}
	transcript := lines.String()
	if over := len(transcript) - longestText; over > 0 {
		transcript = "\n…" + strings.ToValidUTF8(transcript[over:], "")
	}
	return "Model " + s.Choice() + "\n\nTranscript:" + transcript
}

func (s Status) title() string {
	return fmt.Sprintf("Subagent %s (%s: %s)", s.ID, s.DisplayName, s.Task)
}

func (r Result) nextStep() string {
	switch {
	case r.State.Active() && r.Background:
		return "Its result will come to you as a message. Go on with other work, or end your turn; do not poll."
	case r.State == Asking:
		return fmt.Sprintf("To answer, call subagent with resume: %q and your answer as the prompt.", r.ID)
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
