package doctor

func (e *examination) checkSubagents() {}
