package served

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/cluster"
)

// The programs of the real control plane.
const (
	schedulerProgram = "kube-scheduler"
	managerProgram   = "kube-controller-manager"
)

// RealPrograms are needed in the assets folder to run the real controllers.
var RealPrograms = []string{schedulerProgram, managerProgram}

const (
	schedulerActor = "scheduler"
	// longestParking is the scheduler's default.
	longestParking = 5 * time.Minute
)

// swapped gives our name for each controller of the real manager that takes its
// place. Those of nodes and volumes need heartbeats and drivers that are not
// simulated, and the real collector would take a dump's gaps for deleted owners.
var swapped = map[string]string{
	"deployment-controller": "deployment-controller", "replicaset-controller": "replicaset-controller",
	"statefulset-controller": "statefulset-controller", "daemonset-controller": "daemonset-controller",
	"job-controller": "job-controller", "disruption-controller": "disruption-controller", "endpointslice-controller": "endpoints-controller",
}

// actorOf gives a real controller the name of ours, which invariants and faults go by.
func actorOf(holder, userAgent string) string {
	switch holder {
	case schedulerProgram:
		return schedulerActor
	case managerProgram:
		if name := swapped[strings.Replace(path.Base(userAgent), "daemon-set", "daemonset", 1)]; name != "" {
			return name
		}
	}
	return holder
}

// Outside reports whether another program now does the work of an actor.
func (s *Server) Outside(actor string) bool {
	return actor == cluster.OutsideActor || s.options.RealControllers && s.plane != nil && slices.Contains(swappedActors(), actor)
}

func swappedActors() []string { return append(slices.Sorted(maps.Values(swapped)), schedulerActor) }

// swapControllers stops ours, and returns the real programs that it started.
func (s *Server) swapControllers() ([]string, error) {
	for _, name := range swappedActors() {
		resume, err := s.cluster.Suspend(name)
		if err != nil {
			return nil, err
		}
		s.resumers = append(s.resumers, resume)
	}
	for _, program := range RealPrograms {
		kubeconfig := filepath.Join(s.plane.Folder(), program+".kubeconfig")
		if err := s.front.writeKubeconfig(kubeconfig, program); err != nil {
			return nil, err
		}
		// With no secure port they listen on nothing.
		arguments := []string{"--kubeconfig=" + kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000"}
		if program == managerProgram {
			arguments = append(arguments, "--controllers="+strings.Join(slices.Sorted(maps.Keys(swapped)), ","))
		} else if s.options.Speed > 1 {
			// A pod that no event wakes would otherwise wait for hours of virtual time.
			arguments = append(arguments, fmt.Sprint("--pod-max-in-unschedulable-pods-duration=", time.Duration(float64(longestParking)/s.options.Speed)))
		}
		err := s.plane.Launch(filepath.Join(s.options.Assets, program), arguments, func(why error) {
			s.fail(fmt.Errorf("%s stopped: %w", program, why))
		})
		if err != nil {
			return nil, err
		}
	}
	return RealPrograms, nil
}
