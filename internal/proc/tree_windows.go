package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A tree is a child and all that it starts: a job, which the system ends
// when our handle to it closes, however that comes about.
type tree struct{ job windows.Handle }

func startTree(cmd *exec.Cmd, _ *os.File) (*tree, error) {
	// Suspended, the child cannot start anything before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension == ".cmd" || extension == ".bat" {
		line, err := batchLine(cmd.Path, cmd.Args[1:])
		if err != nil {
			return nil, err
		}
		cmd.Path = filepath.Join(os.Getenv("SystemRoot"), "System32", "cmd.exe")
		cmd.SysProcAttr.CmdLine = line
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	f := &tree{job}
	err = cmd.Start()
	if err == nil {
		err = f.adopt(cmd.Process.Pid)
		if err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		f.kill()
		return nil, err
	}
	return f, nil
}

func (f *tree) adopt(pid int) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(f.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	child, err := windows.OpenProcess(
		windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME,
		false,
		uint32(pid),
	)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(child) //nolint:errcheck // Nothing could be done about it.
	if err := windows.AssignProcessToJobObject(f.job, child); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(child)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (*tree) endInput() {}

// Windows has no request to exit other than the end of input.
func (*tree) terminate() {}

func (f *tree) kill() { _ = windows.CloseHandle(f.job) }

// batchLine quotes for cmd.exe, which runs programs such as npx.cmd and would
// otherwise act on & and % in their arguments.
func batchLine(path string, args []string) (string, error) {
	words := make([]string, 0, 1+len(args))
	for _, word := range append([]string{path}, args...) {
		if strings.ContainsAny(word, "\r\n") {
			return "", errors.New("a batch file cannot take an argument with a line break")
		}
		parts := strings.Split(word, `"`)
		for i, part := range parts { // backslashes are doubled before a quote
			parts[i] += part[len(strings.TrimRight(part, `\`)):]
		}
		// An empty substring of a variable, in the middle, keeps % from expanding.
		words = append(words, `"`+strings.ReplaceAll(strings.Join(parts, `""`), "%", "%%cd:~,%")+`"`)
	}
	return `cmd.exe /e:on /v:off /d /s /c "` + strings.Join(words, " ") + `"`, nil
}
