package lab

import "syscall"

// tiedToParent keeps a server out of reach of Ctrl-C, and ends it if we are killed.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
