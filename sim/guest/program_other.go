//go:build !unix

package guest

import "os"

func keepFromChildren(...int) {}

func exit() { os.Exit(1) }
