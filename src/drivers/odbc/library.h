#pragma once

#include <sql.h>
#include <sqlext.h>

#include "base/library.h"

namespace syncline::odbc {

struct Api {
  Library library{"libodbc.so.2", "Install unixODBC: apt install libodbc2."};
  SYNCLINE_FROM(library, SQLAllocHandle);
  SYNCLINE_FROM(library, SQLBindCol);
  SYNCLINE_FROM(library, SQLCancel);
  SYNCLINE_FROM(library, SQLColumnsW);
  SYNCLINE_FROM(library, SQLDisconnect);
  SYNCLINE_FROM(library, SQLDriverConnectW);
  SYNCLINE_FROM(library, SQLEndTran);
  SYNCLINE_FROM(library, SQLExecDirectW);
  SYNCLINE_FROM(library, SQLFetch);
  SYNCLINE_FROM(library, SQLFreeHandle);
  SYNCLINE_FROM(library, SQLGetData);
  SYNCLINE_FROM(library, SQLGetDiagRecW);
  SYNCLINE_FROM(library, SQLGetInfoW);
  SYNCLINE_FROM(library, SQLNumResultCols);
  SYNCLINE_FROM(library, SQLPrimaryKeysW);
  SYNCLINE_FROM(library, SQLSetConnectAttrW);
  SYNCLINE_FROM(library, SQLSetEnvAttr);
  SYNCLINE_FROM(library, SQLSetPos);
  SYNCLINE_FROM(library, SQLSetStmtAttrW);
  SYNCLINE_FROM(library, SQLStatisticsW);
  SYNCLINE_FROM(library, SQLTablesW);
};

inline const Api& api() {
  static const Api loaded;
  return loaded;
}

// Attributes that are numbers travel as pointers.
inline SQLPOINTER as_attribute(SQLULEN number) {
  return reinterpret_cast<SQLPOINTER>(number);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace syncline::odbc
