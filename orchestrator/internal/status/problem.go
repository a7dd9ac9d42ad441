package status

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Severity says how a problem is reported.
type Severity int

const (
	// Failure is reported as Failing=True.
	Failure Severity = iota
	// Wait is an ordinary part of an update.
	Wait
	// SlowWait is a wait that has taken longer than expected.
	SlowWait
)

// Problem is why a task is not done.
type Problem struct {
	Severity Severity
	Reason   string
	// Subject is the name of an operator, or the kind and name of another object.
	Subject string
	// State is set for an operator, and ends the sentence "Cluster operator X is".
	State string
	// Detail is the operator's own account, or the whole message for another object.
	Detail string
	// Deadline is how long a wait may last before its severity becomes Overdue.
	Deadline time.Duration
	Overdue  Severity
}

// Message states the problem in a sentence.
func (p Problem) Message() string {
	switch {
	case p.State == "":
		return p.Detail
	case p.Detail == "":
		return fmt.Sprintf("Cluster operator %s is %s", p.Subject, p.State)
	}
	return fmt.Sprintf("Cluster operator %s is %s: %s", p.Subject, p.State, p.Detail)
}

// After returns the problem as it stands once it has lasted that long.
func (p Problem) After(waited time.Duration) Problem {
	if p.Severity == Wait && waited >= p.Deadline {
		p.Severity = p.Overdue
	}
	return p
}

// fold makes one problem of the operators that share a reason, and returns the
// distinct messages in order, with the reason that covers them all.
func fold(problems []Problem) (reason string, messages []string) {
	for i, problem := range problems {
		// Operators with one reason and state give one message, however many they are.
		if problem.State != "" && slices.ContainsFunc(problems[i+1:], func(later Problem) bool { return later.Reason == problem.Reason && later.State == problem.State }) {
			continue
		}
		message := problem.Message()
		reason = problem.Reason
		alike := slices.DeleteFunc(slices.Clone(problems), func(other Problem) bool { return other.Reason != problem.Reason })
		if problem.State != "" && len(alike) > 1 {
			reason = strings.Replace(reason, "ClusterOperator", "ClusterOperators", 1)
			message = fmt.Sprintf("Cluster operators %s are %s%s", subjects(alike), problem.State, details(alike))
		}
		messages = append(messages, message)
	}
	slices.Sort(messages)
	if messages = slices.Compact(messages); len(messages) > 1 {
		reason = "MultipleErrors"
	}
	return reason, messages
}

func subjects(problems []Problem) string {
	names := make([]string, len(problems))
	for i, problem := range problems {
		names[i] = problem.Subject
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func details(problems []Problem) string {
	var accounts []string
	for _, problem := range problems {
		if problem.Detail != "" {
			accounts = append(accounts, problem.Subject+": "+problem.Detail)
		}
	}
	if len(accounts) == 0 {
		return ""
	}
	slices.Sort(accounts)
	return " (" + strings.Join(accounts, "; ") + ")"
}

// phrases groups problems that phrase words alike, and gives each group's
// subjects to the %s of its phrase.
func phrases(problems []Problem, phrase func(Problem) string) string {
	var formats []string
	groups := map[string][]Problem{}
	for _, problem := range problems {
		format := phrase(problem)
		formats = append(formats, format)
		groups[format] = append(groups[format], problem)
	}
	slices.Sort(formats)
	formats = slices.Compact(formats)
	for i, format := range formats {
		formats[i] = fmt.Sprintf(format, subjects(groups[format]))
	}
	return strings.Join(formats, ", ")
}

func waitPhrase(p Problem) string {
	switch {
	case p.Severity == SlowWait:
		return fmt.Sprintf("waiting on %%s over %.0f minutes which is longer than expected", p.Deadline.Minutes())
	case p.Overdue == Failure:
		return fmt.Sprintf("waiting up to %.0f minutes on %%s", p.Deadline.Minutes())
	}
	return "waiting on %s"
}

// List returns a lone message as it is, and several as lines under a header.
func List(header string, messages []string) string {
	if len(messages) == 1 {
		return messages[0]
	}
	return header + "\n* " + strings.Join(messages, "\n* ")
}
