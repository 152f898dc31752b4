"""Records that give the outcome away, and so never become events."""

CODE_STATUS = "code status or end-of-life care"
DISCHARGE = "death, discharge or billing record"

MIMIC_ITEMS = {
    CODE_STATUS: [
        *("128", "223758", "228687", "229784"),  # code status
        *("225819", "226532", "228130"),  # brain death, organ bank notified
        *("225419", "225420"),  # hospice
        *("229150", "229151", "229152", "229153", "229154", "229155"),  # palliative care plan
    ],
    DISCHARGE: ["226144", "226516", "226518", "227089", "227943", "228689", "229416", "229638"],
}
END_OF_LIFE_TEXT = r"\b(cmo|dnr|dni|comfort (measures|care)|hospice|morgue|deceased)\b"
"""Code status also turns up as the value of other items, such as the reason to defer a daily wake-up."""

DEATH = "MEDS_DEATH"
MEDS_CODES = {
    CODE_STATUS: rf"^(LAB|PROCEDURE)//(\w+//)?({'|'.join(MIMIC_ITEMS[CODE_STATUS])})(//|$)",
    DISCHARGE: rf"^({DEATH}|HOSPITAL_DISCHARGE|ICU_DISCHARGE|TRANSFER_TO//discharge|DRG|HCPCS"
    rf"|(DIAGNOSIS|PROCEDURE)//ICD|LAB//({'|'.join(MIMIC_ITEMS[DISCHARGE])}))(//|$)",
}
"""As the MEDS conversions of MIMIC spell them. Billing codes are assigned after discharge, whatever their time."""
