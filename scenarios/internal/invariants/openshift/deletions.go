package openshift

import (
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/sim"
)

// deletesOnlyWhatItShould holds when an update deletes no object of a release but those
// that a manifest marks. A comparison with a fresh install cannot see that too much has gone.
func deletesOnlyWhatItShould(c *checker) {
	c.OnRequest(func(exchange kube.Exchange) {
		if exchange.Verb != kube.Delete || exchange.Kind == kube.Pods.GroupKind || len(exchange.Changes) == 0 || !c.ByUpdater(exchange.Event) {
			return
		}
		key, file := exchange.Event.Key, ""
		for _, release := range c.updates.in.Releases {
			if m := c.updates.manifestIn(release, key); m != nil && deletes(m) {
				return
			} else if m != nil {
				file = m.File
			}
		}
		if file != "" {
			c.Report(invariants.Finding{
				Subject: key.String(), Topic: "deleted", Causes: []sim.EventID{exchange.Event.ID},
				Message: "was deleted by the update, although " + file + " does not mark it for that",
				Advice:  "Delete only what has the annotation release.openshift.io/delete.",
			})
		}
	})
}
