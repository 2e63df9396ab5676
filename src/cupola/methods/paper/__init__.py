"""The method of Chakravarty and Sivaswamy (2017). Section and equation numbers are the paper's."""
