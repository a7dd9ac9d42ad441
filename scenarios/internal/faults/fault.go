// Package faults has the things that a scenario can make go wrong. Each type of
// fault is one record, which holds its fields, its traits and its effect.
package faults

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/upsim/upsim/scenarios/internal/duration"
)

// Fault is something that goes wrong. Its type says which other fields it has.
type Fault struct {
	Type Type `json:"type"`
	// Node is the node that crashes, or whose reboots go wrong (default: all).
	Node string `json:"node,omitempty"`
	// Zone limits a fault of new machines to a zone.
	Zone string `json:"zone,omitempty"`
	// Namespace limits a pod fault to a namespace.
	Namespace string `json:"namespace,omitempty"`
	// Labels limits a pod fault to the pods that have them.
	Labels map[string]string `json:"labels,omitempty"`
	// Image limits a pod fault to the pods that use it.
	Image string `json:"image,omitempty"`
	// Actor is the component that restarts, whose cache is stale, or whose
	// requests fail (default: all).
	Actor string `json:"actor,omitempty"`
	// Kind limits an API fault or a stale cache to one kind of object.
	Kind string `json:"kind,omitempty"`
	// Verbs limits an API fault to those requests.
	Verbs []string `json:"verbs,omitempty"`
	// Percent is the share of requests that fail. The default is 100.
	Percent int `json:"percent,omitempty"`
	// Operator is the ClusterOperator that is slow or unwell.
	Operator string `json:"operator,omitempty"`
	// Reason is that of the operator's condition.
	Reason string `json:"reason,omitempty"`
	// Message is that of the operator's condition.
	Message string `json:"message,omitempty"`
	// Delay is how much slower, or how far behind, something is.
	Delay duration.Duration `json:"delay,omitempty"`
	// For is how long the fault lasts. Without it the fault never heals, except
	// that a restart is then immediate.
	For duration.Duration `json:"for,omitempty"`
}

// longest bounds a fault, since the run goes on for as long as one is yet to heal.
const longest = 7 * 24 * time.Hour

// Type is a kind of fault.
type Type string

// Trait is something that several types of fault have in common.
type Trait uint

const (
	// Blinds keeps a client from seeing, acting or reporting.
	Blinds Trait = 1 << iota
	// Lags makes a client act on old news.
	Lags
	// OfProcess strikes inside a process, so it cannot reach another program.
	OfProcess
	// Momentary heals at once unless it is given a length.
	Momentary
)

// record is all that there is to know of one type of fault.
type record struct {
	// fields are those that it may have besides "for", and needs those of them that it must have.
	fields, needs []string
	traits        Trait
	// inject starts the fault. It refuses one that would strike nothing, as the run would pass for no reason.
	inject func(Targets, Fault) (heal func(), err error)
	// reaches reports whether the fault, while in force, can be why something is wrong. Nil means never.
	reaches func(Fault, Scope) bool
}

var records = map[Type]record{}

func define(name Type, r record) Type {
	records[name] = r
	return name
}

// Types lists the types of fault, by name.
func Types() []Type { return slices.Sorted(maps.Keys(records)) }

// Has reports whether faults of this type have a trait.
func Has(t Type, trait Trait) bool { return records[t].traits&trait != 0 }

type field struct{ name, value string }

// fields lists those that depend on the type. One that is not set has no value.
func (f Fault) fields() []field {
	var percent, delay string
	if f.Percent != 0 {
		percent = strconv.Itoa(f.Percent)
	}
	if f.Delay != 0 {
		delay = f.Delay.String()
	}
	return []field{
		{"node", f.Node}, {"zone", f.Zone}, {"namespace", f.Namespace}, {"labels", labels.Set(f.Labels).String()}, {"image", f.Image},
		{"actor", f.Actor}, {"kind", f.Kind}, {"verbs", strings.Join(f.Verbs, " ")}, {"percent", percent},
		{"operator", f.Operator}, {"reason", f.Reason}, {"message", f.Message}, {"delay", delay},
	}
}

// details describes what a fault strikes, and how hard.
func (f Fault) details() string {
	var parts []string
	for _, field := range f.fields() {
		if field.value != "" {
			parts = append(parts, field.name+" "+field.value)
		}
	}
	if f.For > 0 {
		parts = append(parts, "for "+f.For.String())
	}
	return strings.Join(parts, ", ")
}

// Validate returns a fault's first mistake, and the field that has it, such as ".node".
func Validate(f Fault) (at string, err error) {
	r, known := records[f.Type]
	if !known {
		return ".type", fmt.Errorf("%q is not one of %v", f.Type, Types())
	}
	for _, each := range f.fields() {
		switch {
		case each.value == "" && slices.Contains(r.needs, each.name):
			return "", fmt.Errorf("a fault of type %s needs %s", f.Type, each.name)
		case each.value != "" && !slices.Contains(r.fields, each.name):
			return "." + each.name, fmt.Errorf("a fault of type %s has only %s and for", f.Type, strings.Join(r.fields, ", "))
		}
	}
	if max(f.For, f.Delay) > duration.Duration(longest) {
		return "", errors.New("for and delay are past the limit of 168h; a fault with no for lasts to the end")
	}
	if f.Percent < 0 || f.Percent > 100 {
		return ".percent", errors.New("must be from 1 to 100")
	}
	return "", nil
}
