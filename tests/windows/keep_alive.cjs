// Node.js asks for TCP keep-alive in a way that Wine 8 lacks, and the connection then fails.
process.binding('tcp_wrap').TCP.prototype.setKeepAlive = () => 0;
