package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/upsim/upsim/orchestrator"
	"github.com/upsim/upsim/sim"
)

// Plan is the tasks of an update, as [orchestrator.Plan] gives them.
//
// Deprecated: This is the command's own plumbing. It keeps working, and gains nothing.
type Plan []orchestrator.Task

// WriteJSON writes a document of kind Plan.
func (p Plan) WriteJSON(w io.Writer) error {
	return writeDocument(w, struct {
		header
		Tasks Plan `json:"tasks"`
	}{headerOf("Plan"), append(Plan{}, p...)})
}

// WriteText writes a table with a row for each task.
func (p Plan) WriteText(w io.Writer, options TextOptions) error {
	s := &screen{TextOptions: options}
	s.line(bold, counted(len(p), "task")+". ", "Each starts once those that it comes after are done.")
	s.blank()
	rows := make([]row, len(p))
	for i, task := range p {
		rows[i].cells = []string{fmt.Sprint(task.N), numbers(task.After), task.File + ": " + objectOf(task)}
	}
	s.table([]string{"TASK", "AFTER", "FILE AND OBJECT"}, rows)
	return s.flush(w)
}

// WriteDOT writes a graph for Graphviz.
func (p Plan) WriteDOT(w io.Writer) error {
	// Graphviz reads entities in a label, as well as backslashes.
	label := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	var graph strings.Builder
	graph.WriteString("digraph plan {\n  rankdir=LR;\n  node [shape=box];\n")
	for _, task := range p {
		fmt.Fprintf(&graph, "  %d [label=\"%d. %s\\n%s\"];\n", task.N, task.N, label.Replace(Printable(objectOf(task))), label.Replace(Printable(task.File)))
		for _, earlier := range task.After {
			fmt.Fprintf(&graph, "  %d -> %d;\n", earlier, task.N)
		}
	}
	_, err := io.WriteString(w, graph.String()+"}\n")
	return err
}

func objectOf(task orchestrator.Task) string {
	return sim.Key{Kind: task.Kind, Namespace: task.Namespace, Name: task.Name}.String()
}

// numbers lists tasks briefly, since the first of a level waits for every component of the last.
func numbers(tasks []int) string {
	switch {
	case len(tasks) == 0:
		return "-"
	case len(tasks) > 3:
		return fmt.Sprintf("%d of %d..%d", len(tasks), slices.Min(tasks), slices.Max(tasks))
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(tasks), "[]"), " ", ",")
}
