// Command operator reboots the nodes of a real cluster.
package main

import (
	"log"

	ctrl "sigs.k8s.io/controller-runtime"

	"example.com/operator/internal/app"
)

func main() {
	if err := app.Run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie(), "localhost:8080"); err != nil {
		log.Fatal(err)
	}
}
