package doctor

func (e *examination) checkServers() {}
